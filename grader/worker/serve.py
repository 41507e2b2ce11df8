"""A worker's life: say how it is confined, take a program, and answer messages until killed."""

import os
import socket
import sys
from dataclasses import replace

import torch

from grader.protocol import messages, wire
from grader.protocol.messages import Greeting, LimitBroken, Message, Start
from grader.results import Isolation
from grader.worker.loader import Loader
from grader.worker.session import Session


def serve(channel: socket.socket, isolation: Isolation) -> None:
    incoming = channel.makefile("rb")

    def tell(message: Message) -> None:
        channel.sendall(messages.write(message))

    def receive() -> bytes:
        lengths = incoming.read(wire.LENGTHS.size)
        if not lengths:
            os._exit(0)
        return lengths + incoming.read(wire.message_size(lengths) - len(lengths))

    def exchange(raw: bytes) -> bytes:
        channel.sendall(raw)
        return receive()

    tell(Greeting(isolation=isolation, pid=os.getpid()))
    start = messages.read(receive())
    assert isinstance(start, Start)
    stand_ins = start.stand_ins.as_program() if start.stand_ins else None
    program = replace(start.code.as_program(), stand_ins=stand_ins)
    loader = Loader(program, tell, start.skipped_statements, start.only_needed_statements)
    sys.meta_path.insert(0, loader)
    session = Session(loader, exchange)
    while True:
        raw = receive()
        torch.set_default_device(None)  # work done on Colab may have chosen a GPU
        try:
            channel.sendall(session.answer(raw))
        except MemoryError:
            tell(LimitBroken(fault="memory"))
