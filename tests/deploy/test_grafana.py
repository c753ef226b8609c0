"""Runs the queries of the Grafana dashboard on a real Prometheus that scrapes a server."""

import json
import os
import re
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

BINARY = os.environ["DELAYQ_BINARY"]
DASHBOARD = json.loads((Path(__file__).parents[2] / "deploy/grafana.json").read_text())
VARIABLES = {"$job": ".*", "$queue": ".*", "$__rate_interval": "10s"}


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def has_a_number(prometheus, expression, labels):
    for name, value in VARIABLES.items():
        expression = expression.replace(name, value)
    url = f"http://{prometheus}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
    with suppress(OSError), urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as reply:
        found = json.load(reply)["data"]["result"]
        return any(series["value"][1] != "NaN" and series["metric"].keys() >= set(labels) for series in found)
    return False


def queries():
    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        yield selector, [label]
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            yield target["expr"], re.findall(r"{{(\w+)}}", target["legendFormat"])


def test_every_query_finds_series_with_the_labels_of_its_legend(tmp_path):
    api, site, prometheus, nobody = (free_address() for _ in range(4))
    scrape = {"job_name": "delayq", "scrape_interval": "500ms", "static_configs": [{"targets": [site]}]}
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scrape]}))

    def delayq(*arguments):
        subprocess.run([BINARY, *arguments, "--server", api], check=True, capture_output=True, timeout=30)

    with ExitStack() as cleanup:

        def start(*command):
            process = cleanup.enter_context(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE))
            cleanup.callback(process.terminate)
            return process

        server = start(BINARY, "serve", "--sandbox", "--listen", api, "--http-listen", site, "--push-allow=127.0.0.1")
        server.stdout.readline()
        flags = ["--config.file=prometheus.yml", f"--web.listen-address={prometheus}", "--storage.tsdb.path=series"]
        start("prometheus", *flags)
        delayq("queue", "create", "hooks", "--push-url", f"http://{nobody}/")
        start(BINARY, "subscribe", "orders", "--server", api)

        missing, deadline = list(queries()), time.monotonic() + 90
        while missing and time.monotonic() < deadline:
            for queue in ("orders", "hooks"):
                delayq("schedule", queue, "", "--in", "0s")
            missing = [query for query in missing if not has_a_number(prometheus, *query)]
            time.sleep(0.2)
        assert not missing
