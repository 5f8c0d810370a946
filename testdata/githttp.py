"""githttp.py PORT PASSWORD serves ~/remotes over git's smart HTTP, to those who have the password."""
import base64
import http.server
import os
import subprocess
import sys


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"me:{sys.argv[2]}".encode()).decode():
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        env = dict(
            os.environ, GIT_PROJECT_ROOT=os.path.expanduser("~/remotes"), GIT_HTTP_EXPORT_ALL="1", REMOTE_USER="me",
            REQUEST_METHOD=self.command, PATH_INFO=path, QUERY_STRING=query, CONTENT_TYPE=self.headers["Content-Type"] or "",
            HTTP_GIT_PROTOCOL=self.headers["Git-Protocol"] or "",
        )
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True).stdout)

    do_POST = do_GET


http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
