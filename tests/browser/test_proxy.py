"""The page behind a real nginx, under a path."""

import re
import subprocess
import time

from browsing import settle
from checkout import ROOT
from playwright.sync_api import expect
from serving import free_port, needs, serving


@needs("nginx")
def test_behind_nginx_under_a_prefix(run_path, tmp_path, browser):
    port = free_port()
    with serving(run_path, "--with-weights") as url:
        location = (ROOT / "deploy/nginx.conf").read_text().replace("http://127.0.0.1:8050/", url)
        folders = "".join(
            f"{k}_temp_path {k};" for k in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {}\n"
            f"http {{ access_log access.log; {folders}\n"
            f"server {{ listen 127.0.0.1:{port};\n{location} }} }}"
        )
        nginx = subprocess.Popen(["nginx", "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"])
        try:
            while not (tmp_path / "nginx.pid").exists():
                assert nginx.poll() is None
                time.sleep(0.05)
            page = browser.new_page()
            page.goto(f"http://127.0.0.1:{port}/bias?word=nurse#word")
            page.get_by_text("Its neighbours, its").click()
            page.fill("#own-sentence", "The ___ was tired")
            page.press("#own-sentence", "Enter")
            page.reload()
            expect(page.locator("#answer-sentence")).to_contain_text("The nurse was tired")
            settle(page)
            page.goto(f"http://127.0.0.1:{port}/bias/#ask?one=The+tired+xqzzy")
            expect(page.locator(".source").first).to_contain_text("does not know “xqzzy”")
            page.close()
        finally:
            nginx.terminate()
            nginx.wait()
    log = (tmp_path / "access.log").read_text()
    assert "tired" not in log
    assert set(re.findall(r'" (\d{3}) ', log)) <= {"200", "301", "304", "499"}
    assert all(path.startswith("/bias") for path in re.findall(r'"(?:GET|POST) (\S+)', log))
