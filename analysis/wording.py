"""Small pieces of English for messages and reports."""


def counted(number: int, noun: str) -> str:
    """Such as "1 song" or "1,359 songs"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
