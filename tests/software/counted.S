# Programs whose instructions can be counted by eye. Each is an entry point: link with -e NAME.
# A comment gives how many instructions its lines run in all.

        .macro  exit status                     # 3
        mov     $231, %eax
        mov     $\status, %edi
        syscall
        .endm

        .macro  handle signal, handler          # 8
        lea     \handler(%rip), %rax
        mov     %rax, action(%rip)
        mov     $13, %eax
        mov     $\signal, %edi
        lea     action(%rip), %rsi
        xor     %edx, %edx
        mov     $8, %r10d
        syscall
        .endm

        .macro  entry name
        .globl  \name
        .type   \name, @function
\name:
        .endm

        .data
action: .quad   0, 0x04000004, restore, 0       # SA_RESTORER | SA_SIGINFO
        .balign 64
buffer: .skip   8192

        .text
restore:                                        # 2
        mov     $15, %eax
        syscall

leaf:   ret

        entry   loops                           # 7005
        mov     $1000, %ecx                     # 2
        lea     leaf(%rip), %rbx
1:      call    leaf                            # 7000
        call    *%rbx
        jmp     2f
2:      dec     %ecx
        jnz     1b
        exit    7

        entry   repeats                         # 10
        lea     buffer(%rip), %rdi              # 7
        mov     $5000, %ecx
        rep stosb
        rep stosb
        mov     $9, %ecx
        mov     %rdi, %rsi
        repe cmpsb
        exit    0

        entry   deep                            # 805: deeper than the stack of returns
        mov     $200, %ecx                      # 2
        call    1f
        exit    0
1:      dec     %ecx                            # 200 times, less one call and plus one nop
        jz      2f
        call    1b
        ret
2:      nop
        ret

        entry   faults                          # 4, and the fifth faults
        mov     buffer(%rip), %rax
        inc     %rbx
        mov     %rbx, buffer(%rip)
        inc     %rbx
        mov     (%rax), %rcx
        inc     %rbx
        mov     %rbx, buffer(%rip)
        exit    0

        entry   divides                         # 3, and the fourth faults
        mov     buffer(%rip), %rcx
        inc     %rax
        inc     %rax
        div     %rcx
        inc     %rax
        exit    0

        entry   lacks                           # 2, and qemu lacks the third
        inc     %rax
        inc     %rax
        vpaddd  %zmm1, %zmm2, %zmm3
        exit    0

        entry   recovers                        # 8 + 1 + 100 * 9 + 3 = 912
        handle  11, mend
        mov     $100, %ebx
1:      xor     %eax, %eax                      # 4, and 5 in the handler
        mov     (%rax), %rcx
        dec     %ebx
        jnz     1b
        exit    0
mend:   lea     buffer(%rip), %rax
        mov     %rax, 144(%rdx)                 # The saved RAX.
        ret

        entry   skips                           # 8 + 1 + 4 + 3 = 16: the UD2 does not count
        handle  4, 1f
        jmp     2f                              # 1
2:      ud2
        exit    0
1:      addq    $2, 168(%rdx)                   # The saved RIP.
        ret

        entry   traps                           # 8 + 1 + 3 + 3 = 15
        handle  5, leaf
        int3
        exit    0

        entry   splits                          # 15: qemu restarts at a lock that is not aligned
        mov     $9, %eax                        # 8: a shared mapping makes it take locks seriously
        xor     %edi, %edi
        mov     $4096, %esi
        mov     $3, %edx
        mov     $0x21, %r10d
        mov     $-1, %r8
        xor     %r9d, %r9d
        syscall
        mov     $1, %ecx                        # 4
1:      lock incl 2(%rax)
        dec     %ecx
        jnz     1b
        exit    0

        .balign 4096
        .skip   4096 - 4
        entry   crosses                         # 606: over a page's end, and a block's limit
        nop                                     # 3
        movabs  $1 << 40, %rax
        nop
        .rept   600
        inc     %rax
        .endr
        exit    0

        entry   filtered                        # Flow enters and leaves `middle` in every way.
        mov     $50, %ecx
1:      inc     %rax
        entry   middle
        inc     %rax
        call    leaf
        lea     leaf(%rip), %rbx
        call    *%rbx
        test    $1, %cl
        jz      2f
        test    $2, %cl
        jz      3f
        jmp     2f
3:      test    $4, %cl
        jnz     2f
        .size   middle, . - middle
        entry   after
        inc     %rax
        .size   after, . - after
        inc     %rax
2:      dec     %ecx
        jnz     1b
        exit    0

        .section .note.GNU-stack, "", @progbits
