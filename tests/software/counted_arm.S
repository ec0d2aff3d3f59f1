// AArch64 programs whose instructions can be counted by eye. Each is an entry point: link with
// -e NAME. A comment gives how many instructions its lines run in all.

        .arch   armv8.5-a

        .macro  exit status                     // 3
        mov     x8, 94
        mov     x0, \status
        svc     0
        .endm

        .macro  handle signal, handler          // 8
        adr     x0, \handler
        adr     x1, action
        str     x0, [x1]
        mov     x8, 134
        mov     x0, \signal
        mov     x2, 0
        mov     x3, 8
        svc     0
        .endm

        .macro  entry name
        .globl  \name
        .type   \name, @function
\name:
        .endm

        .macro  end name
        .size   \name, . - \name
        .endm

        .data
action: .quad   0, 0x04000004, restore, 0       // SA_RESTORER | SA_SIGINFO

        .text
restore:                                        // 2
        mov     x8, 139
        svc     0

skip:                                           // 6 with `restore`: goes on after the instruction
        ldr     x0, [x2, 440]
        add     x0, x0, 4
        str     x0, [x2, 440]
        ret

        entry   leaf
        ret
        end     leaf

        entry   loops                           // 7005
        mov     x19, 1000                       // 2
        adr     x20, leaf
1:      bl      leaf                            // 7000
        blr     x20
        b       2f
2:      subs    x19, x19, 1
        b.ne    1b
        exit    7

        entry   deep                            // 1207: deeper than the return stack
        mov     x19, 200                        // 2
        bl      1f
        exit    0
1:      cbz     x19, 2f                         // 201
        str     x30, [sp, -16]!                 // 800
        sub     x19, x19, 1
        bl      1b
        ldr     x30, [sp], 16
2:      ret                                     // 201

        entry   strays                          // 13: returns that the return stack mispredicts
        bl      1f                              // 1
        udf     0
2:      bl      4f                              // 1
        exit    0
1:      mov     x19, x30                        // 5
        bl      3f
3:      adr     x30, 2b
        nop
        ret
4:      mov     x1, x30                         // 3
        mov     x30, 0
        br      x1

        entry   barriers                        // 12: only the ISB and the branches have an atom
        isb                                     // 9
        dsb     sy
        yield
        wfe
        mrs     x0, tpidr_el0
        cbz     x0, 1f
1:      tbnz    x0, 0, 1b
        b.al    2f
        udf     0
2:      isb
        exit    0

        entry   signs                           // 12: pointer authentication
        adr     x0, 1f                          // 6
        paciza  x0
        blraaz  x0
        adr     x0, 2f
        pacia   x0, sp
        braa    x0, sp
1:      paciasp                                 // 3
        nop
        retaa
2:      exit    0

        entry   straight                        // 2503: longer than a page, and than qemu's blocks
        .rept   2500
        add     x0, x0, 1
        .endr
        exit    0

        entry   recovers                        // 1013
        handle  11, skip
        mov     x19, 100                        // 2
        mov     x20, 0
1:      nop                                     // 400, and 600 in the handler
        ldr     x0, [x20]
        nop
        subs    x19, x19, 1
        b.ne    1b
        exit    0

        entry   skips                           // 46: none of the four that trap is counted
        handle  4, skip
        handle  5, skip
        udf     0                               // 3, and 24 in the handler
        nop
        brk     0
        hvc     0
        nop
        eret
        nop
        exit    0

        entry   faults                          // 2
        mov     x0, 0
        nop
        str     x0, [x0]
        exit    0

        entry   misaligns                       // 3
        adr     x0, leaf
        add     x0, x0, 2
        br      x0

        entry   lacks                           // 1
        nop
        .inst   0x19010440                      // cpyfp [x0]!, [x1]!, x2!
        exit    0

        entry   filtered
        mov     x19, 40
        adr     x20, leaf
1:      nop
        end     filtered
        entry   middle                          // The flow falls into it, and out of it.
        bl      leaf
        blr     x20
        tbz     x19, 0, after
        mov     x8, 172
        svc     0
        nop
        end     middle
        entry   after
        subs    x19, x19, 1
        b.ne    1b
        exit    0
        end     after
