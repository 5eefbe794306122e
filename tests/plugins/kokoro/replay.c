/* Makes one call of kernels.c. It reads the kernel's number, how many sizes and tensors follow, the
 * sizes, each tensor's length and then their values. It writes the tensors that the kernel wrote.
 * With no input, it prints the panel's width. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

long panel_width(void);
void convolve(void *call);
void recur(void *call);

static void *next(long count, long size) {
    void *values = count ? malloc(count * size) : NULL;
    return count && (long)fread(values, size, count, stdin) == count ? values : NULL;
}

int main(void) {
    long *head = next(3, 8);
    if (!head) return printf("%ld", panel_width()) < 0;
    long *s = next(head[1], 8), *lengths = next(head[2], 8);
    intptr_t t[head[2]];
    for (long i = 0; i < head[2]; i++) t[i] = (intptr_t)next(lengths[i], 4);
    if (head[0] == 1) {
        intptr_t layer[] = {s[0], s[1], s[2], s[3], s[4], s[5], s[6], t[0], t[1], t[2], t[3]};
        convolve((intptr_t[]){(intptr_t)layer, s[7], s[8], 0, t[4], t[5], t[6], t[7], t[8], t[9], t[10]});
    } else {
        recur((intptr_t[]){s[0], s[1], s[2], t[0], t[1], t[2]});
    }
    for (long i = head[2] - (head[0] == 1 ? 2 : 1); i < head[2]; i++)
        fwrite((void *)t[i], 4, lengths[i], stdout);
    return 0;
}
