"""What instructions mean, written once for one lane and used for both proof and replay."""
