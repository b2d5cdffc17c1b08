"""The checks that `peergate setup` and `peergate doctor` make. None disturbs a running gateway."""
