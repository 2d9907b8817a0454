typedef struct { int first, count; } Node;
typedef struct { int level, nodes; } Round;

__kernel void visit(__global const Node *nodes, __global const int *edges, __global int *levels,
                    __global int *marks, __global int *again, Round round) {
    int i = get_global_id(0);
    if (i >= round.nodes || marks[i] != round.level + 1) return;
    levels[i] = round.level;
    for (int k = nodes[i].first; k < nodes[i].first + nodes[i].count; k++)
        if (!marks[edges[k]]) marks[edges[k]] = round.level + 2, *again = 1;
}
