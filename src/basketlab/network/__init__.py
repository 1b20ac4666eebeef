"""Which purchase leads to which: the network and the searches that find it."""
