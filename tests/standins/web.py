"""A web site, and the three search services as their makers describe them."""

from aiohttp import web

from .serving import Server


class Site(Server):
    def __init__(self):
        super().__init__()
        self.pages, self.asked = {}, []
        self.app.router.add_get("/{path:.*}", self._serve)

    @property
    def address(self):
        return self.url.removeprefix("http://")

    def has(self, path, body=b"", kind="text/plain", status=200, **headers):
        """Returns its URL. `body` may be a handler. `headers` have `_` for `-`."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = (body, status, {"Content-Type": kind} | headers)
        return self.url + path

    def redirects(self, path, to):
        return self.has(path, status=302, Location=to)

    async def _serve(self, request):
        self.asked.append(request.path_qs)
        body, status, headers = self.pages.get(request.path, (b"", 404, {}))
        if callable(body):
            return await body(request)
        body = body.encode() if isinstance(body, str) else body
        return web.Response(body=body, status=status, headers=headers)


class SearchServices(Server):
    """A request that the real service would refuse, or would not understand, fails the test."""

    key = "search-key-0123456789"

    def __init__(self):
        super().__init__()
        self.hits, self.queries = [], []  # a hit is a title, a URL and a snippet
        self.troubled = False  # in the way that is particular to each
        self.json_enabled = True
        self.app.router.add_get("/res/v1/web/search", self._brave)
        self.app.router.add_post("/search", self._tavily)
        self.app.router.add_get("/searx/search", self._searxng)

    def settings(self, service):
        if service == "searxng":
            return {"searxng_url": f"{self.url}/searx/"}
        return {f"{service}_api_key": self.key, "api_base": self.url}

    async def _brave(self, request):
        given = request.query
        assert given.keys() <= {"q", "count", "offset", "result_filter", "text_decorations"}
        assert request.headers["Accept"] in ("application/json", "*/*")
        assert 1 <= len(given["q"]) <= 400
        assert len(given["q"].split()) <= 50
        assert 1 <= int(given.get("count", 20)) <= 20
        assert "web" in given.get("result_filter", "web").split(",")
        wrong = request.headers["X-Subscription-Token"] != self.key
        if wrong or self.troubled:
            status, code = (422, "SUBSCRIPTION_TOKEN_INVALID") if wrong else (429, "RATE_LIMITED")
            error = {"status": status, "code": code}
            return web.json_response({"type": "ErrorResponse", "error": error}, status=status)
        self.queries.append(given["q"])
        marked = {"true": "<strong>{}</strong>", "false": "{}"}
        marked = marked[given.get("text_decorations", "true")]
        results = [
            {"title": title, "url": url, "description": marked.format(text.replace("&", "&amp;"))}
            for title, url, text in self.hits[: int(given.get("count", 20))]
        ]
        found = {"web": {"type": "search", "results": results}} if results else {}
        return web.json_response({"type": "search", "query": {"original": given["q"]}} | found)

    async def _tavily(self, request):
        assert request.content_type == "application/json"
        given = await request.json()
        assert given.keys() <= {"query", "max_results", "search_depth", "topic"}
        assert 1 <= len(given["query"]) <= 400
        assert 0 <= given.get("max_results", 5) <= 20
        wrong = request.headers["Authorization"] != f"Bearer {self.key}"
        if wrong or self.troubled:
            return web.json_response({"detail": {"error": "No."}}, status=401 if wrong else 432)
        self.queries.append(given["query"])
        results = self._results(score=0.8, raw_content=None)[: given.get("max_results", 5)]
        return web.json_response({"query": given["query"], "answer": None, "results": results})

    async def _searxng(self, request):
        assert request.query.keys() <= {"q", "format", "categories", "language", "pageno"}
        assert request.query["format"] == "json"
        if not self.json_enabled:
            return web.Response(status=403, text="Forbidden")
        self.queries.append(request.query["q"])
        return web.json_response(
            {
                "query": request.query["q"],
                "results": [] if self.troubled else self._results(publishedDate=None),
                "unresponsive_engines": [["duckduckgo", "CAPTCHA"]] if self.troubled else [],
            }
        )

    def _results(self, **more):
        return [{"title": t, "url": url, "content": text} | more for t, url, text in self.hits]
