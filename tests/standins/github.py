"""GitHub's REST API for issues. A request that it would not understand fails the test."""

from aiohttp import web

from .serving import Server


class GitHub(Server):
    token = "github_pat_0123456789abcdefghij"

    def __init__(self, *repositories):
        super().__init__()
        self.issues = {name: [] for name in repositories}  # oldest first, with pull requests
        self.requests = 0
        self.may_push = True
        self.trouble = []  # for the next requests: a status, a body and headers
        self.hangs_up = False  # after creating an issue
        self.app.router.add_get("/api/v3/repos/{owner}/{name}/issues", self._list)
        self.app.router.add_post("/api/v3/repos/{owner}/{name}/issues", self._create)

    @property
    def api_base(self):
        return f"{self.url}/api/v3"

    def has(self, repository, title, body=None, labels=(), state="open", pull=False):
        number = len(self.issues[repository]) + 1
        issue = {"number": number, "title": title, "body": body, "state": state, "comments": 0}
        issue |= {"labels": [{"id": 1, "name": name, "color": "d73a4a"} for name in labels]}
        issue |= {"user": {"login": "octocat"}, "assignees": [], "milestone": None}
        issue |= {"created_at": "2027-01-04T09:00:00Z"}
        issue |= {"html_url": f"https://github.com/{repository}/issues/{number}"}
        issue |= {"pull_request": {"merged_at": None}} if pull else {}
        self.issues[repository].append(issue)
        return issue

    def _refusal(self, request):
        self.requests += 1
        assert request.headers["User-Agent"]
        assert request.headers["Accept"] == "application/vnd.github+json"
        assert request.headers["X-GitHub-Api-Version"] == "2022-11-28"
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return web.json_response({"message": "Bad credentials"}, status=401)
        if self.trouble:
            status, body, headers = self.trouble.pop(0)
            return web.json_response(body, status=status, headers=headers)
        if _repository(request) not in self.issues:
            return web.json_response({"message": "Not Found"}, status=404)
        return None

    async def _list(self, request):
        if (refusal := self._refusal(request)) is not None:
            return refusal
        query = request.query
        assert query.keys() <= {"state", "labels", "sort", "direction", "per_page", "page"}
        state = query.get("state", "open")
        size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
        assert state in ("open", "closed", "all")
        assert 1 <= size <= 100
        wanted = set(filter(None, query.get("labels", "").split(",")))
        found = [
            issue
            for issue in self.issues[_repository(request)][::-1]
            if state in ("all", issue["state"])
            and wanted <= {label["name"] for label in issue["labels"]}
        ]
        pages = {"prev": page - 1} if page > 1 else {}
        pages |= {"next": page + 1} if len(found) > page * size else {}
        links = [f'<{request.url.update_query(page=n)}>; rel="{rel}"' for rel, n in pages.items()]
        headers = {"Link": ", ".join(links)} if links else {}
        return web.json_response(found[(page - 1) * size : page * size], headers=headers)

    async def _create(self, request):
        if (refusal := self._refusal(request)) is not None:
            return refusal
        given = await request.json()
        assert given.keys() <= {"title", "body", "labels", "assignees", "milestone"}
        assert 1 <= len(given["title"].strip()) <= 256
        assert len(given.get("body", "")) <= 65_536
        assert isinstance(given.get("labels", []), list)
        labels = given.get("labels", []) if self.may_push else []
        issue = self.has(_repository(request), given["title"], given.get("body"), labels)
        if self.hangs_up:
            request.transport.abort()
        return web.json_response(issue, status=201)


def _repository(request):
    return "{owner}/{name}".format_map(request.match_info)
