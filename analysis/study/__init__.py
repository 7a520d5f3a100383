"""Studies over many readings: agreement, baselines, statistics, disagreements and consensus."""
