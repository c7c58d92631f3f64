/* queens N: counts the ways to place N queens, with a task for every call. */
#include <stdio.h>
#include <stdlib.h>

long kernel(int n, int row, unsigned columns, unsigned left, unsigned right) {
    if (row == n) return 1;
    long ways[32] = {0}, sum = 0;
    for (int column = 0; column < n; column++) {
        const unsigned bit = 1U << column;
        if (((columns | left | right) & bit) != 0) continue;
#pragma omp task shared(ways)
        ways[column] = kernel(n, row + 1, columns | bit, (left | bit) << 1, (right | bit) >> 1);
    }
#pragma omp taskwait
    for (int column = 0; column < n; column++) sum += ways[column];
    return sum;
}

int main(int argc, char** argv) {
    long ways;
#pragma omp parallel
#pragma omp single
    ways = kernel(argc > 1 ? atoi(argv[1]) : 1, 0, 0, 0, 0);
    printf("%ld\n", ways);
    return 0;
}
