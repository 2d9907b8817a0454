struct Node { int first, count; };
struct Round { int level, nodes; };

__global__ void visit(const Node *nodes, const int *edges, int *levels, int *marks, int *again, Round round) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= round.nodes || marks[i] != round.level + 1) return;
    levels[i] = round.level;
    for (int k = nodes[i].first; k < nodes[i].first + nodes[i].count; k++)
        if (!marks[edges[k]]) marks[edges[k]] = round.level + 2, *again = 1;
}
