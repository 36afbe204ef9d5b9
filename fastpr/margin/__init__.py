"""Support vector and support tensor machines."""
