/*
 * A Multiboot kernel with its addresses in the header. It prints its command line, and for each
 * module its string and its bytes. Then it halts, with its registers as it got them.
 */
#define LOAD_ADDRESS 0x200000
#define AT(label) (LOAD_ADDRESS + label - header)
#define MAGIC 0x1badb002
#define FLAGS 0x10003
#define STACK_BYTES 0x1000

	.code32
	.globl	_start
header:	.long	MAGIC, FLAGS, -(MAGIC + FLAGS)
	.long	AT(header), LOAD_ADDRESS, AT(end), AT(end) + STACK_BYTES, AT(_start)

_start:
	mov	$AT(end) + STACK_BYTES, %esp
	pusha
	mov	16(%ebx), %esi
	call	print_string
	mov	20(%ebx), %ebp
	mov	24(%ebx), %edi
1:	dec	%ebp
	js	3f
	mov	8(%edi), %esi
	call	print_string
	mov	(%edi), %esi
2:	cmp	4(%edi), %esi
	je	4f
	lodsb
	call	print
	jmp	2b
4:	mov	$'|', %al
	call	print
	add	$16, %edi
	jmp	1b
3:	popa
	pusha
	mov	$'$', %al
	call	print
	popa
5:	hlt
	jmp	5b

print_string:
	lodsb
	test	%al, %al
	jz	1f
	call	print
	jmp	print_string
1:	mov	$'|', %al
print:
	push	%eax
	mov	$0x3fd, %dx
1:	in	%dx, %al
	test	$0x20, %al
	jz	1b
	pop	%eax
	mov	$0x3f8, %dx
	out	%al, %dx
	ret
end:
