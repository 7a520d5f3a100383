"""Audio: decoding, the playback copy, waveform peaks, features and beats. Importing this package loads nothing."""

#: Of the samples that are decoded, analysed and synthesised, in Hz.
SAMPLE_RATE = 22_050
