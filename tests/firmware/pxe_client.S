/*
 * A network boot program for the PXE calls that no packaged loader makes. It prints the file
 * "note.txt" as each way of reading gives it, and then asks for "next.0" to take its place.
 */
#define BUFFER 0x9000

.macro pxe opcode, block
	mov	$\opcode, %bx
	mov	$\block, %di
	call	call_pxe
.endm

.macro file_name name
0:	.asciz	"\name"
	.org	0b + 128
.endm

	.code16
	.globl	_start
_start:
	xor	%ax, %ax
	mov	%ax, %ds
	mov	$0x5650, %ax
	int	$0x1a
	mov	%es:0x0a(%bx), %eax	/* the entry point in PXENV+ */
	mov	%eax, entry
	push	%ds
	pop	%es

	pxe	0x25, get_size
	mov	size, %al
	call	print_byte

	pxe	0x20, open
1:	pxe	0x22, read
	mov	read + 4, %cx
	call	print_buffer
	cmpw	$512, read + 4
	je	1b
	pxe	0x21, close

	pxe	0x23, read_file
	mov	read_file_size, %cx
	call	print_buffer
	decw	read_file_size
	pxe	0x23, read_file		/* now one byte too small */

	movb	$'x', get_size + 10
	pxe	0x25, get_size		/* no such file */
	pxe	0x7777, close		/* no such call */
	pxe	0x73, restart
	lret

/* Prints the status in brackets, unless it is success. */
call_pxe:
	lcall	*entry
	jnc	1f
	mov	(%di), %al
print_byte:
	push	%ax
	mov	$'[', %al
	call	print
	pop	%ax
	aam	$16
	xchg	%al, %ah
	call	print_digit
	mov	%ah, %al
	call	print_digit
	mov	$']', %al
	jmp	print
1:	ret

print_digit:
	mov	$digits, %bx
	xlat
print:
	push	%ax
	mov	$0x3fd, %dx
1:	in	%dx, %al
	test	$0x20, %al
	jz	1b
	pop	%ax
	mov	$0x3f8, %dx
	out	%al, %dx
	ret

print_buffer:
	mov	$BUFFER, %si
1:	lodsb
	call	print
	loop	1b
	ret

digits:	.ascii	"0123456789abcdef"
entry:	.long	0
close:	.word	0

get_size:
	.word	0
	.long	0, 0
	file_name note.txt
size:	.long	0

open:	.word	0
	.long	0, 0
	file_name note.txt
	.word	0x4500, 512

read:	.word	0, 0, 0, BUFFER, 0

read_file:
	.word	0
	file_name note.txt
read_file_size:
	.long	0x1000, BUFFER, 0, 0, 0, 0, 0

restart:
	.word	0
	file_name next.0
	.long	0, 0, 0, 0, 0, 0, 0
