"""A Spark cluster on this machine: two executor processes, and a Connect server on loopback.

usage: python -m tests.harness.spark_cluster [--port 15002] [--data-dir data/spark]

`pyspark` and `pyspark-client` cannot share an environment, so the cluster has its own: the one
that `make spark` makes, or else $SPARK_VENV.
"""

import argparse
import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

_PATIENCE_SECONDS = 240
_READY = re.compile(r"Spark Connect server started at: \S+:(\d+)")
# Several small JVMs on one machine do best with the quick compiler and the plain collector.
_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
_SETTINGS = {
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.master.rest.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.driver.maxResultSize": "0",
    # A task deep in a cross join does not notice that it was cancelled.
    "spark.task.reaper.enabled": "true",
    "spark.task.reaper.killTimeout": "5s",
    "spark.task.reaper.pollingInterval": "1s",
    "spark.driver.extraJavaOptions": _JAVA_OPTIONS,
    "spark.executor.extraJavaOptions": _JAVA_OPTIONS,
}


def spark_home():
    """None if the cluster's environment has not been made."""
    venv = Path(os.environ.get("SPARK_VENV") or Path(__file__).parents[2] / ".venv-spark")
    return next(venv.resolve().glob("lib/python3*/site-packages/pyspark"), None)


@dataclass
class LocalCluster:
    process: subprocess.Popen
    port: int
    log: Path

    @property
    def remote(self):
        return f"sc://127.0.0.1:{self.port}"

    def executors(self):
        """Their process ids."""
        listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True)
        processes = (line.split(None, 2) for line in listing.splitlines())
        return [
            int(pid)
            for pid, parent, command in processes
            if int(parent) == self.process.pid and "ExecutorBackend" in command
        ]


@contextlib.contextmanager
def local_cluster(folder, port=0, *, lasting=False):
    """If `lasting`, its tables are recorded in a Hive metastore, and outlive it."""
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    settings = _SETTINGS | {
        "spark.connect.grpc.binding.port": port,
        "spark.sql.catalogImplementation": "hive" if lasting else "in-memory",
    }
    command = [
        spark_home() / "bin" / "spark-submit",
        *("--master", "local-cluster[2,1,1024]"),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
        *(f"--conf={name}={value}" for name, value in settings.items()),
        "spark-internal",
    ]
    environment = os.environ | {"SPARK_HOME": str(spark_home()), "SPARK_LOCAL_IP": "127.0.0.1"}
    log = folder / "spark.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield LocalCluster(process, _announced_port(process, log), log)
    finally:
        _stop(process)


def _announced_port(process, log):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if ready := _READY.search(log.read_text(errors="replace")):
            return int(ready[1])
        time.sleep(0.2)
    raise RuntimeError(f"Spark did not start; see {log}")


def _stop(process):
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(20)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)  # with any executor that is left
    process.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, default=15002, help="0 takes a free one")
    parser.add_argument("--data-dir", default="data/spark")
    arguments = parser.parse_args()
    if spark_home() is None:
        return "Spark is not installed: run `make spark`"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting Spark...", flush=True)
    with (
        contextlib.suppress(KeyboardInterrupt),
        local_cluster(arguments.data_dir, arguments.port, lasting=True) as cluster,
    ):
        properties = f"'type' = 'spark', 'remote' = '{cluster.remote}'"
        print(f"Spark is ready; Ctrl-C stops it. Its log is {cluster.log}. In Portico, run:")
        print(f"  CREATE CATALOG lake PROPERTIES ({properties});", flush=True)
        return cluster.process.wait()
    return 0


if __name__ == "__main__":
    sys.exit(main())
