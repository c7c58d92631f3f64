/* The kernels of branching.cpp as anyone would write them in C. */

void plain_escape_times(int side, int limit, int* times) {
    const float pixel = 3.0F / (float)side;
    for (int row = 0; row < side; ++row)
        for (int column = 0; column < side; ++column) {
            const float real = (float)column * pixel - 2, imaginary = (float)row * pixel - 1.5F;
            float x = 0, y = 0;
            int n = 0;
            for (; n < limit && x * x + y * y <= 4; ++n) {
                const float next = x * x - y * y + real;
                y = 2 * x * y + imaginary;
                x = next;
            }
            times[row * side + column] = n;
        }
}

void plain_sparse_product(int rows, const int* starts, const int* columns, const float* values, const float* x,
                          float* y) {
    for (int row = 0; row < rows; ++row) {
        float sum = 0;
        for (int entry = starts[row]; entry < starts[row + 1]; ++entry) sum += values[entry] * x[columns[entry]];
        y[row] = sum;
    }
}

void plain_binary_searches(int size, const int* sorted, int count, const int* keys, int* places) {
    for (int key = 0; key < count; ++key) {
        int low = 0, high = size;
        while (low < high) {
            const int middle = (low + high) >> 1;
            if (sorted[middle] < keys[key])
                low = middle + 1;
            else
                high = middle;
        }
        places[key] = low;
    }
}
