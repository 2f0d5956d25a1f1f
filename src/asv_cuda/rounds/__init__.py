"""The round runner that asv and `asv-cuda measure` share: one fresh process measures every case once."""
