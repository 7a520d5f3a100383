"""The editor's speed, memory and accuracy of seeking, in Chromium against `songform serve`."""
