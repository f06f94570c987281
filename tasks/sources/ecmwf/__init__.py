"""ERA5 and the ECMWF ensemble, ordered from their providers' queues."""
