"""Times in seconds: rounding them, and showing them to people."""


def denoised(seconds: float) -> float:
    """`round(seconds, 9)`, which is slow, and is needed only for a time that lies between two nanoseconds."""
    near = (seconds * 1e9 + 0.5) // 1 / 1e9
    return near if -2e-10 < near - seconds < 2e-10 else round(seconds, 9)


def clock(seconds: float, *, decimals: int = 0) -> str:
    """A time as people read it: m:ss, or h:mm:ss from an hour on."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    tail = f"{rest:0{3 + decimals if decimals else 2}.{decimals}f}"
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"
