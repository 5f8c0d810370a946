"""githttp.py PORT PASSWORD serves ~/remotes over git's smart HTTP and Git LFS's API, to those who have the password."""
import base64
import http.server
import json
import os
import pathlib
import subprocess
import sys


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"me:{sys.argv[2]}".encode()).decode():
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if "/info/lfs/" in path:
            self.wfile.write(self.lfs(*path.split("/info/lfs/"), body))
            return
        env = dict(
            os.environ, GIT_PROJECT_ROOT=os.path.expanduser("~/remotes"), GIT_HTTP_EXPORT_ALL="1", REMOTE_USER="me",
            REQUEST_METHOD=self.command, PATH_INFO=path, QUERY_STRING=query, CONTENT_TYPE=self.headers["Content-Type"] or "",
            HTTP_GIT_PROTOCOL=self.headers["Git-Protocol"] or "",
        )
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True).stdout)

    do_POST = do_PUT = do_GET

    def lfs(self, repository, name, body):
        stored = pathlib.Path(os.path.expanduser("~/remotes" + repository), "uploads")
        stored.mkdir(exist_ok=True)
        ok = b"HTTP/1.0 200 OK\r\nContent-Type: application/vnd.git-lfs+json\r\n\r\n"
        if self.command == "PUT":
            (stored / name).write_bytes(body)
            return ok
        if self.command == "GET":
            return ok + (stored / name).read_bytes()
        if name != "objects/batch":
            return b"HTTP/1.0 404 No\r\n\r\n"
        batch = json.loads(body)
        for item in batch["objects"]:
            if (stored / item["oid"]).exists() == (batch["operation"] == "download"):
                item["actions"] = {batch["operation"]: {"href": f"http://{self.headers['Host']}{repository}/info/lfs/{item['oid']}"}}
            elif batch["operation"] == "download":
                item["error"] = {"code": 404, "message": "Object does not exist"}
        return ok + json.dumps({"objects": batch["objects"]}).encode()


http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
