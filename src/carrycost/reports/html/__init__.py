"""An overview as one HTML file that needs nothing else."""
