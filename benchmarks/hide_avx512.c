/* Hides AVX-512 and VNNI from a program, so that it runs as on an older processor.

       cc -shared -fPIC benchmarks/hide_avx512.c -o hide.so
       LD_PRELOAD=$PWD/hide.so python benchmarks/slide_speed.py ...

   It needs Linux on x86-64, with cpuid_fault among the flags in /proc/cpuinfo. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer_cpuid(int number, siginfo_t *about, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    unsigned char *instruction = (unsigned char *)registers[REG_RIP];
    if (instruction[0] != 0x0f || instruction[1] != 0xa2) {
        signal(SIGSEGV, SIG_DFL); /* a real fault */
        return;
    }
    unsigned a, b, c, d, leaf = registers[REG_RAX], part = registers[REG_RCX];
    allow_cpuid(1);
    __cpuid_count(leaf, part, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && part == 0) { /* the AVX-512 families */
        b &= ~0xdc230000u;
        c &= ~0x5942u;
        d &= ~0x80010cu;
    }
    if (leaf == 7 && part == 1) a &= ~0x30u; /* AVX-VNNI and bfloat16 */
    registers[REG_RAX] = a;
    registers[REG_RBX] = b;
    registers[REG_RCX] = c;
    registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    if (allow_cpuid(0)) {
        perror("This machine cannot hide its features");
        _exit(1);
    }
}
