// The loops of misses.cpp in plain C, for cachegrind. The arrays are volatile, so that each access is made once and
// in order, and they are packed from an aligned address, as spansim packs them from 0.
//
//     plain_misses NAME

#include <stdlib.h>
#include <string.h>

enum { side = 2000, small_side = 300, row_entries = 16, rows = side * side / row_entries };

typedef volatile union {
    struct {
        float w[side][side], x[side], y[side];
    } matvec;
    struct {
        float x[side * side], y[side * side];
    } axpy;
    struct {
        float in[side][side], out[side][side];
    } transpose;
    struct {
        float a[small_side][small_side], b[small_side][small_side], c[small_side][small_side];
    } matmul;
    struct {
        float in[side + 2][side + 2], out[side][side];
    } stencil;
    struct {
        int columns[rows][row_entries];
        float values[rows][row_entries], x[rows], y[rows];
    } spmv;
} Arrays;

static void matvec(Arrays* data) {
    for (int i = 0; i < side; ++i) {
        float sum = 0;
        for (int j = 0; j < side; ++j) {
            const float weight = data->matvec.w[i][j];
            sum += weight * data->matvec.x[j];
        }
        data->matvec.y[i] = sum;
    }
}

static void axpy(Arrays* data) {
    for (int i = 0; i < side * side; ++i) {
        const float scaled = 1.5F * data->axpy.x[i];
        data->axpy.y[i] = scaled + data->axpy.y[i];
    }
}

static void transpose(Arrays* data) {
    for (int i = 0; i < side; ++i)
        for (int j = 0; j < side; ++j) data->transpose.out[j][i] = data->transpose.in[i][j];
}

static void matmul(Arrays* data) {
    for (int i = 0; i < small_side; ++i)
        for (int j = 0; j < small_side; ++j) {
            float sum = 0;
            for (int n = 0; n < small_side; ++n) {
                const float left = data->matmul.a[i][n];
                sum += left * data->matmul.b[n][j];
            }
            data->matmul.c[i][j] = sum;
        }
}

static void stencil(Arrays* data) {
    for (int i = 0; i < side; ++i)
        for (int j = 0; j < side; ++j) {
            float sum = data->stencil.in[i][j + 1];
            sum += data->stencil.in[i + 1][j];
            sum += data->stencil.in[i + 1][j + 2];
            sum += data->stencil.in[i + 2][j + 1];
            data->stencil.out[i][j] = sum;
        }
}

static void spmv(Arrays* data) {
    for (int i = 0; i < rows; ++i) {
        float sum = 0;
        for (int j = 0; j < row_entries; ++j) {
            const float gathered = data->spmv.x[data->spmv.columns[i][j]];
            sum += gathered * data->spmv.values[i][j];
        }
        data->spmv.y[i] = sum;
    }
}

int main(int argc, char** argv) {
    const struct {
        const char* name;
        void (*run)(Arrays*);
    } loops[] = {{"matvec", matvec}, {"axpy", axpy},       {"transpose", transpose},
                 {"matmul", matmul}, {"stencil", stencil}, {"spmv", spmv}};
    const size_t alignment = 1 << 20;
    char* const block = calloc(1, sizeof(Arrays) + alignment);
    if (argc != 2 || block == NULL) return 2;
    Arrays* const data = (Arrays*)(block + alignment - (size_t)block % alignment);
    if (strcmp(argv[1], "spmv") == 0)
        for (unsigned place = 0; place < rows * row_entries; ++place)
            data->spmv.columns[place / row_entries][place % row_entries] = (int)((place * 2654435761U >> 8) % rows);
    for (size_t i = 0; i < sizeof loops / sizeof *loops; ++i)
        if (strcmp(argv[1], loops[i].name) == 0) {
            loops[i].run(data);
            return 0;
        }
    return 2;
}
