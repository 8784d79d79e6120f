"""Type the manual's commands, as its reader would."""

import subprocess

from building import Scratch


class Terminal:
    def __init__(self, folder):
        self.folder = folder

    def run(self, command):
        """Run it, and require that it succeeds and prints what the page shows."""
        program, *arguments = command.words
        if program == "cd":
            self.folder /= arguments[0]
        elif program == "cp":
            subprocess.run(command.words, cwd=self.folder, check=True)
        else:
            printed = Scratch(self.folder).command(program, *arguments)
            for line in command.shown:
                assert line in printed, f"`{command}` printed:\n{printed}"
