"""The lab's command line: it assembles a fabric, a head node and a node, and boots the node."""
