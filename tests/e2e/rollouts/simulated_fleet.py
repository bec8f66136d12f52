"""A thousand seeded agents, some flaky, dead or slow, on replicas that get killed."""

import contextlib
import http.client
import json
import random
import subprocess
import tempfile
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from installed import ADMIN_TOKEN, eventually, listening_url

SIZE = 1000
KINDS = {"steady": 85, "slow": 8, "dead": 5, "flaky": 2}


class Replica:
    def __init__(self, binary, database_url, home, environment):
        self.command = [binary, "serve", "--database-url", database_url]
        self.home, self.environment = home, environment
        self.start()

    def start(self):
        log = Path(tempfile.mkstemp(dir=self.home)[1])
        command = [*self.command, "--listen", "127.0.0.1:0"]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, env=self.environment, stderr=output
            )
        url = eventually("a replica to listen", lambda: listening_url(log))
        self.address = urllib.parse.urlsplit(url).netloc

    def kill(self):
        self.process.kill()
        self.process.wait()


@dataclass
class Agent:
    name: str
    kind: str
    chance: random.Random
    # When each answer was asked for, and its environment.
    answers: list = field(default_factory=list)
    # When a failure's result was acknowledged, and the environment of its run.
    failures: list = field(default_factory=list)
    # A slow agent's result, which arrives a pass late.
    unsent: tuple | None = None


class Fleet:
    def __init__(self, replicas, seed):
        self.replicas, self.chance = replicas, random.Random(seed)
        kinds = self.chance.choices(list(KINDS), list(KINDS.values()), k=SIZE)
        self.agents = [
            Agent(f"n{number}", kind, random.Random(f"{seed} {number}"))
            for number, kind in enumerate(kinds)
        ]
        self.passes = 0

    def send(self, method, path, document=None):
        """Tries the replicas in turn until one gives a fresh reply."""
        headers = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
        body = document and json.dumps(document)
        first = sum(path.encode())

        def attempt():
            for offset in range(len(self.replicas)):
                replica = self.replicas[(first + offset) % len(self.replicas)]
                connection = http.client.HTTPConnection(replica.address, timeout=60)
                with (
                    contextlib.closing(connection),
                    contextlib.suppress(OSError, http.client.HTTPException),
                ):
                    connection.request(method, path, body, headers)
                    reply = connection.getresponse()
                    text = reply.read()
                    assert reply.status in (200, 503), text
                    if reply.status == 200 and not reply.getheader("Holdfast-Stale"):
                        return [json.loads(text)]
            return None

        return eventually(path, attempt)[0]

    def report(self, agent, result, ended):
        age = {"age": time.monotonic() - ended}
        self.send("POST", f"/node/{agent.name}/runs", result | age)
        if result["outcome"] == "failed":
            agent.failures.append((time.monotonic(), result["environment"]))

    def run(self, agent, breaks):
        if agent.unsent:
            self.report(agent, *agent.unsent)
            agent.unsent = None
            return
        if agent.kind == "dead" and self.passes > 0:
            return
        asked = time.monotonic()
        here = self.send("GET", f"/node/{agent.name}?format=json")["environment"]
        agent.answers.append((asked, here))
        is_unlucky = agent.kind == "flaky" and agent.chance.random() < 0.4
        outcome = "failed" if is_unlucky or breaks(agent, here) else "ok"
        result = {"outcome": outcome, "environment": here, "run": str(self.passes)}
        if agent.kind == "slow":
            agent.unsent = (result, time.monotonic())
        else:
            self.report(agent, result, time.monotonic())

    def run_all(self, breaks=lambda *_: False, agents=None):
        """Each agent takes a turn, and a replica is killed while they do."""
        agents = self.chance.sample(agents or self.agents, len(agents or self.agents))
        with ThreadPoolExecutor(4) as pool:
            turns = [pool.submit(self.run, agent, breaks) for agent in agents]
            self.chance.choice(turns).result()
            victim = self.chance.choice(self.replicas)
            victim.kill()
            victim.start()
        for turn in turns:
            turn.result()
        self.passes += 1
