"""The lab. Its Python is in launcher; the other folders are the C of iblab-fabric."""
