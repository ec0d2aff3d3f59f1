# The samples' program: 100 steps, a call of `alarm`, and a fault in `fall`.

        .macro  function name
        .globl  \name
        .type   \name, @function
\name:
        .endm

        function _start
        mov     $100, %ecx
1:      call    step
        dec     %ecx
        jnz     1b
        call    alarm
        call    fall
        .size   _start, . - _start

        function step
        ret
        .size   step, . - step

        function alarm
        ret
        .size   alarm, . - alarm

        function fall
        xor     %eax, %eax
        mov     (%rax), %eax
        .size   fall, . - fall
