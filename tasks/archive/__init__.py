"""The archive: what the sources delivered, checked before it is admitted.

archive/catalogue.json          every delivery, in order of arrival; written last
archive/deliveries/<sha256>     the bytes as they came; from open sources, the gridded fields
archive/height/<year>.npz       the newest analysis of each day, on the product grid
archive/wind/<year>.npz         the same for the vortex wind
archive/fresh/<start>.npz       what stood in for the days that ERA5 lacked at an issue time
archive/gaps.json               what the public buckets lack
archive/open_era5.json          the stated end of ERA5's copies, and how well they join
archive/drivers/<name>.npz      each driver's series
archive/patterns/<sha256>.npz   the official patterns, as read from their package
archive/jobs.json               the jobs in the providers' queues
archive/arriving/...            checked pieces of a delivery, waiting for the rest
derived/<definition>/...        ensembles reduced to a few numbers a field; can be rebuilt
"""
