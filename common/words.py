"""Wording that every report shares."""


def counted(number: int, singular: str, plural: str | None = None) -> str:
    """A number with its noun, such as "1 game" or "2,000 games".

    :param plural: by default, `singular` with an s
    """
    noun = singular if number == 1 else plural or f"{singular}s"
    return f"{number:,} {noun}"
