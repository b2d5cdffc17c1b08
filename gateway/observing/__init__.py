"""What an operator can watch: health, metrics, traces, logs and alerts."""
