/*
 * A disk's loader, for what no packaged one does. It takes commands of one letter from the keyboard,
 * and prints each result as a line. It is also a PXE program. A disk's name is at NAME_OFFSET.
 */
#define NAME_OFFSET 0x1b0
#define BUFFER 0x9000
#define HIGH_BUFFER 0x200000
#define FAR_SECTOR 40000 /* beyond what was read ahead */
#define TINY_STACK_BYTES 16
#define PATTERN 0x5a3cc3a5

.macro say text
	call	print_following
	.asciz	"\text"
.endm

.macro command letter, handler
	cmp	$\letter, %al
	je	\handler
.endm

.macro verdict name, bad_if
	say	" \name="
	set\bad_if %al
	call	print_byte
.endm

	.code16
	.globl	_start
_start:
	xor	%ax, %ax
	mov	%ax, %ds
	mov	%ax, %es
	cmpw	$0x1234, end_mark	/* a PXE program is loaded whole */
	je	loaded
	mov	$0x0204, %ax
	mov	$2, %cx
	mov	$0, %dh
	mov	$0x7e00, %bx
	int	$0x13
	jmp	loaded

	.org	510
	.word	0xaa55

loaded:
	movw	$0, end_mark
	mov	%dl, boot_drive
	sti
	hlt		/* SeaBIOS sends the rest of its own output at a tick */
	hlt
	say	"\r\nstarted from "
	mov	%dl, %al
	call	print_byte
menu:
	say	"\r\nready\r\n"
1:	mov	$1, %ah
	int	$0x16
	jz	1b
	mov	$0, %ah
	int	$0x16
	command	'd', list_drives
	command	'm', show_memory
	command	'r', read_far
	command	's', call_in_odd_state
	command	'w', write
	command	'e', announce_long_mode
	command	'u', stop_undi
	command	'b', take_base_memory
	command	'8', give_up
	command	'9', start_over
	command	'x', return
	jmp	menu

return:
	lret
give_up:
	cli
	movl	$0, 0x08 * 4	/* a hook that it leaves behind */
	int	$0x18
start_over:
	int	$0x19

take_base_memory:
	decw	0x413
	jmp	menu

announce_long_mode:
	mov	$0xec00, %ax
	mov	$2, %bx
	int	$0x15
	jmp	menu

stop_undi:
	mov	$0x5650, %ax
	int	$0x1a
	mov	%es:0x0a(%bx), %eax
	mov	%eax, pxe_entry
	push	%ds
	pop	%es
	mov	$0x15, %bx
	mov	$BUFFER, %di
	lcall	*pxe_entry
	movb	$0x80, boot_drive
	say	"status "
	mov	BUFFER, %al
	call	print_byte
	jmp	menu

/* For each: its number after a read, its name, and the count of disks that function 08h gives. */
list_drives:
	say	"count "
	mov	0x475, %al
	call	print_byte
	mov	$0x80, %dx
1:	mov	$0x0201, %ax
	mov	$1, %cx
	mov	$BUFFER, %bx
	int	$0x13
	jc	menu
	say	" "
	mov	%dl, %al
	call	print_byte
	say	"="
	mov	$BUFFER + NAME_OFFSET, %si
	call	print
	say	"/"
	pusha
	mov	$0x08, %ah
	int	$0x13
	mov	%dl, %al
	call	print_byte
	popa
	inc	%dx
	jmp	1b

/* The older calls: KiB from 1 MiB by 88h and by E801h, and blocks of 64 KiB from 16 MiB. */
show_memory:
	say	"memory "
	mov	$0x88, %ah
	int	$0x15
	call	print_word
	mov	$0xe801, %ax
	int	$0x15
	call	print_word
	mov	%bx, %ax
	call	print_word
	jmp	menu

write:
	say	"write "
	mov	$0x0301, %ax
	mov	$1, %cx
	movzbw	boot_drive, %dx
	int	$0x13
	mov	%ah, %al
	call	print_byte
	jmp	menu

/* Each time from further on. Prints the status, and the text that the sector starts with. */
read_far:
	call	prepare_read
	int	$0x13
	say	"read "
	mov	%ah, %al
	call	print_byte
	say	" "
	mov	$BUFFER, %si
	call	print
	jmp	menu

prepare_read:
	movb	$0, BUFFER
	movb	$1, packet + 2
	addl	$FAR_SECTOR, packet + 8
	mov	$packet, %si
	mov	boot_drive, %dl
	mov	$0x42, %ah
	ret

/* Unreal mode on its own GDT, SSE in use, A20 off, DF set, and hardly any stack. 00 is unharmed. */
call_in_odd_state:
	cli
	lgdtl	gdt_pointer
	mov	%cr0, %eax
	inc	%ax
	mov	%eax, %cr0
	mov	$8, %bx
	mov	%bx, %fs
	dec	%ax
	mov	%eax, %cr0
	pushw	$0
	pop	%fs
	mov	%cr4, %eax
	or	$0x200, %ax
	mov	%eax, %cr4
	mov	%eax, saved_cr4
	mov	$0x2400, %ax
	int	$0x15
	mov	$PATTERN, %ebx
	movd	%ebx, %xmm0
	mov	%ebx, below_tiny_stack
	mov	%ebx, %ecx
	mov	%ebx, %ebp
	mov	%ebx, %edi
	call	prepare_read
	movl	$0xffffffff, packet + 4
	mov	%sp, saved_stack
	mov	%ss, saved_stack + 2
	lss	tiny_stack_pointer, %esp
	std
	stc
	int	$0x13
	mov	%esp, esp_after
	lss	saved_stack, %sp
	movzwl	%sp, %esp
	pushf
	cld
	verdict	carry, c
	pop	%ax
	and	$0x600, %ax
	cmp	$0x400, %ax
	verdict	flags, ne
	cmpl	$PATTERN, below_tiny_stack
	verdict	stack, ne
	mov	esp_after, %eax
	cmp	tiny_stack_pointer, %eax
	verdict	esp, ne
	xor	$PATTERN, %ebx
	xor	%ecx, %ebp
	xor	%ecx, %edi
	or	%ebp, %ebx
	or	%edi, %ebx
	verdict	registers, ne
	movd	%xmm0, %eax
	cmp	$PATTERN, %eax
	verdict	sse, ne
	mov	%cr4, %eax
	cmp	saved_cr4, %eax
	verdict	cr4, ne
	sgdtl	BUFFER
	cmpl	$gdt, BUFFER + 2
	verdict	gdt, ne
	mov	$0x2402, %ax
	int	$0x15
	test	%al, %al
	verdict	a20, ne
	mov	$0x2401, %ax
	int	$0x15
	mov	$HIGH_BUFFER, %esi
	say	" high="
1:	mov	%fs:(%esi), %al
	inc	%esi
	test	%al, %al
	jz	2f
	call	print_character
	jmp	1b
2:	movl	$BUFFER, packet + 4
	sti
	jmp	menu

/* These keep all registers but %si and %ax. The first keeps those too, and the flags. */
print_following:
	push	%bp
	mov	%sp, %bp
	pushf
	push	%ax
	xchg	%si, 2(%bp)
	call	print
	xchg	%si, 2(%bp)
	pop	%ax
	popf
	pop	%bp
	ret
1:	call	print_character
print:
	lodsb
	test	%al, %al
	jnz	1b
	ret
print_word:
	say	" "
	push	%ax
	mov	%ah, %al
	call	print_byte
	pop	%ax
print_byte:
	push	%ax
	shr	$4, %al
	call	1f
	pop	%ax
1:	and	$0xf, %al
	add	$'0', %al
	cmp	$'9', %al
	jbe	print_character
	add	$'a' - '9' - 1, %al
print_character:
	push	%dx
	mov	$0x3f8, %dx
	out	%al, %dx
	pop	%dx
	ret

packet:
	.byte	24, 0, 1, 0
	.long	BUFFER
	.quad	0, HIGH_BUFFER
gdt:
	.quad	0, 0x008f93000000ffff
gdt_pointer:
	.word	15
	.long	gdt
tiny_stack_pointer:
	.long	0x12340000 + tiny_stack + TINY_STACK_BYTES
	.word	0
below_tiny_stack:
	.long	0
tiny_stack:
	.skip	TINY_STACK_BYTES
saved_stack:
	.long	0
saved_cr4:
	.long	0
esp_after:
	.long	0
pxe_entry:
	.long	0
boot_drive:
	.byte	0
	.org	5 * 512 - 2
end_mark:
	.word	0x1234

	.section .note.GNU-stack, "", @progbits
