"""For tests that look for a short word or number in an answer, which a clock or a random token can spell by chance."""

import re

#: As the API and the pages write it: 2027-01-01T10:17:17.371, or 1 Jan 2027, 10:17.
_MOMENT = r"\d{4}(-\d\d-\d\d[T ]|, )\d\d:\d\d[\d:.]*"
#: Secrets have 22 characters or more. The capital tells them from long slugs and class names.
_TOKEN = r"(?<![\w-])(?=[\w-]*[A-Z])[\w-]{22,}"


def said(response):
    """The answer's text without its timestamps and tokens."""
    return re.sub(f"{_MOMENT}|{_TOKEN}", "", response.getvalue().decode(errors="replace"))
