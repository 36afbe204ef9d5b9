"""Support vector and tensor machines."""
