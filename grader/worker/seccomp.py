"""Which system calls a worker may make. Any other fails with "not permitted". See seccomp(2).

Landlock alone leaves open sockets, signals, chmod and processes that outlive the worker.
"""

import ctypes
import errno
import os
import platform
import struct

from grader.worker import linux

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}

# name:number on x86_64:number on aarch64, with "-" where the call does not exist.
ALLOWED = """
read:0:63 write:1:64 readv:19:65 writev:20:66 pread64:17:67 pwrite64:18:68 lseek:8:62 close:3:57
dup:32:23 dup2:33:- dup3:292:24 pipe:22:- pipe2:293:59 fsync:74:82 fdatasync:75:83 ftruncate:77:46
sendfile:40:71 flock:73:32 stat:4:- fstat:5:80 lstat:6:- newfstatat:262:79 statx:332:291
fstatfs:138:44 statfs:137:43 access:21:- faccessat:269:48 faccessat2:439:439 readlink:89:-
readlinkat:267:78 getdents64:217:61 getcwd:79:17 chdir:80:49 fchdir:81:50 umask:95:166 mkdir:83:-
mkdirat:258:34 rmdir:84:- unlink:87:- unlinkat:263:35 rename:82:- renameat:264:38 renameat2:316:276
mmap:9:222 munmap:11:215 mremap:25:216 mprotect:10:226 madvise:28:233 brk:12:214 mbind:237:235
futex:202:98 set_robust_list:273:99 rseq:334:293 sched_yield:24:124 sched_getaffinity:204:123
getcpu:309:168 gettid:186:178 exit:60:93 exit_group:231:94 rt_sigaction:13:134 rt_sigprocmask:14:135
rt_sigreturn:15:139 sigaltstack:131:132 restart_syscall:219:128 pause:34:- alarm:37:-
getitimer:36:102 setitimer:38:103 nanosleep:35:101 clock_nanosleep:230:115 clock_gettime:228:113
clock_getres:229:114 gettimeofday:96:169 time:201:- times:100:153 getrusage:98:165 poll:7:-
ppoll:271:73 select:23:- pselect6:270:72 epoll_create1:291:20 epoll_ctl:233:21 epoll_wait:232:-
epoll_pwait:281:22 eventfd2:290:19 sendto:44:206 recvfrom:45:207 getsockname:51:204 shutdown:48:210
getpid:39:172 getppid:110:173 getuid:102:174 geteuid:107:175 getgid:104:176 getegid:108:177
uname:63:160 sysinfo:99:179 getrandom:318:278 getrlimit:97:163
"""
CLONE3 = 435
CLONE_THREAD = 0x10000
EVERY_BIT = 0xFFFFFFFF

LOAD, AND, JUMP_IF_EQUAL, RETURN = 0x20, 0x54, 0x15, 0x06
ALLOW, FAIL_WITH, KILL = 0x7FFF0000, 0x00050000, 0x80000000
NUMBER_OFFSET, ARCHITECTURE_OFFSET, ARGUMENTS_OFFSET = 0, 4, 16
PR_GET_SECCOMP, PR_SET_SECCOMP, MODE_FILTER = 21, 22, 2


def _conditional() -> list[tuple[str, int, int, list[int]]]:
    """Calls allowed only when one argument, under a mask, has one of these values."""
    # Before Linux 6.2, Landlock lets a file opened for reading be emptied with O_TRUNC.
    open_mask = os.O_ACCMODE | os.O_TRUNC
    open_modes = [0, 1, 2, os.O_WRONLY | os.O_TRUNC, os.O_RDWR | os.O_TRUNC]
    return [
        ("open:2:-", 1, open_mask, open_modes),
        ("openat:257:56", 2, open_mask, open_modes),
        ("clone:56:220", 0, CLONE_THREAD, [CLONE_THREAD]),  # threads, but no processes
        ("kill:62:129", 0, EVERY_BIT, [os.getpid()]),
        ("tgkill:234:131", 0, EVERY_BIT, [os.getpid()]),
        ("prlimit64:302:261", 0, EVERY_BIT, [0]),  # its own limits
        ("fcntl:72:25", 1, EVERY_BIT, [*range(8), 1030]),  # not F_SETOWN, which sends signals
        (
            "ioctl:16:29",
            1,
            EVERY_BIT,
            [0x5401, 0x5421, 0x5450, 0x5451],
        ),  # isatty, blocking, cloexec
        ("socketpair:53:199", 1, 0xF, [1]),  # asyncio's stream pair, which reaches nobody
    ]


def is_available() -> bool:
    try:
        linux.call("prctl", PR_GET_SECCOMP, 0, 0, 0, 0)
    except OSError:
        return False
    return platform.machine() in ARCHITECTURES and struct.calcsize("P") == 8


def restrict_system_calls() -> None:
    program = b"".join(struct.pack("HBBI", *instruction) for instruction in _filter())
    buffer = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(buffer))
    linux.call("prctl", PR_SET_SECCOMP, MODE_FILTER, header, 0, 0)


def _filter() -> list[tuple[int, int, int, int]]:
    """Classic BPF: each instruction is (operation, skip if true, skip if false, operand)."""
    machine = platform.machine()
    column = 1 + list(ARCHITECTURES).index(machine)
    allow, refuse = (RETURN, 0, 0, ALLOW), (RETURN, 0, 0, FAIL_WITH | errno.EPERM)
    program = [
        (LOAD, 0, 0, ARCHITECTURE_OFFSET),
        (JUMP_IF_EQUAL, 1, 0, ARCHITECTURES[machine]),
        (RETURN, 0, 0, KILL),
        (LOAD, 0, 0, NUMBER_OFFSET),
        # A filter cannot see clone3's flags. Told that it is missing, the C library uses clone.
        (JUMP_IF_EQUAL, 0, 1, CLONE3),
        (RETURN, 0, 0, FAIL_WITH | errno.ENOSYS),
    ]
    rules = [(call, [allow]) for call in ALLOWED.split()]
    for call, argument, mask, values in _conditional():
        body = [(LOAD, 0, 0, ARGUMENTS_OFFSET + 8 * argument), (AND, 0, 0, mask)]
        for value in values:
            body += [(JUMP_IF_EQUAL, 0, 1, value), allow]
        rules.append((call, [*body, refuse]))
    for call, body in rules:
        if (number := call.split(":")[column]) != "-":
            program += [(JUMP_IF_EQUAL, 0, len(body), int(number)), *body]
    return [*program, refuse]
