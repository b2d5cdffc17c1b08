"""A web site that takes POST requests too."""

from .web import Site


class Service(Site):
    def __init__(self):
        super().__init__()
        self.app.router.add_post("/{path:.*}", self._serve)
