"""Audio: decoding, the playback copy, waveform peaks, features and beats. Importing this package loads nothing."""
