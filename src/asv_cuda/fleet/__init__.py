"""`asv-cuda submit`: a range of commits, spread over Slurm's GPUs or this machine's."""
