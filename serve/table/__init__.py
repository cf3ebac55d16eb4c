"""`trevite play`: a person against bots, in the browser or the terminal."""

__all__: list[str] = []
