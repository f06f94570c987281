"""The methods put together: calibrated, blended, trained as one and run as one."""
