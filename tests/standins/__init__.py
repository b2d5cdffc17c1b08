"""Loopback stand-ins for the services around the gateway. Only `marks` needs pytest."""
