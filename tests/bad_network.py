"""The marking server in this process, behind a network that delays and loses what a test tells it to."""

import logging
import socket
import threading
import time
from contextlib import contextmanager

from werkzeug.serving import make_server

from psetkit.course.folder import Course
from psetkit.notebooks.loading import load_assignment
from psetkit.records.gradebook import Gradebook
from psetkit.web.marking.access import Tokens
from psetkit.web.marking.server import create_app
from psetkit.web.marking.session import MarkingSession

ARRIVES, DROPPED, REPLY_LOST = "arrives", "dropped", "reply lost"


class Network:
    def __init__(self, gradebook, assignment):
        self.gradebook, self.assignment = gradebook, assignment
        self.delay = lambda action: 0
        self.fate = lambda action: ARRIVES
        self.after_each = lambda: None
        self.replies_flow = threading.Event()
        self.replies_flow.set()
        self.restart()

    def restart(self):
        """As when `psetkit mark` is started again on the same port."""
        self.session, self.tokens = MarkingSession(self.gradebook, self.assignment), Tokens()
        self.app = create_app(self.session, self.tokens)

    @property
    def address(self):
        return f"http://127.0.0.1:{self.port}/?token={self.tokens.shared}"

    def plan(self, action, *fates):
        """What becomes of the next requests of one kind."""
        left = list(fates)
        self.fate = lambda each: left.pop(0) if each == action and left else ARRIVES

    def scores(self, question="why"):
        found = next(each for each in self.session.questions.values() if each.name == question)
        return self.session.of(found).scores()

    def final(self, question="why"):
        """By student, the marks that would go out."""
        scores = self.scores(question).by_student
        return {student: score.points for student, score in scores.items() if score.mark.marked and not score.pending}

    def __call__(self, environ, start_response):
        action = environ["PATH_INFO"].rpartition("/")[2]
        if not environ["PATH_INFO"].startswith("/api/") or action in ("stay", "preview"):
            return self.app(environ, start_response)
        fate = self.fate(action)
        time.sleep(self.delay(action))
        if fate == DROPPED:
            environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
        else:
            reply = list(self.app(environ, start_response))
            self.after_each()
        self.replies_flow.wait()
        if fate == ARRIVES:
            return reply
        environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        raise ConnectionResetError


@contextmanager
def served(root, name="ps"):
    course = Course.open(root)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with Gradebook(course) as gradebook:
        network = Network(gradebook, load_assignment(course, name))
        server = make_server("127.0.0.1", 0, network, threaded=True)
        network.port = server.port
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield network
        finally:
            network.replies_flow.set()
            server.shutdown()
