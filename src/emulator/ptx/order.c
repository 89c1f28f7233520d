// Orders a function's instructions so that lanes which part meet again, as they do on a GPU.
//
// The compiler may lay out the end of an `if` before its arms, or the exit of a loop before its body. The
// order here is reverse postorder, in which a join follows all that leads to it, with each loop's exits
// after the whole loop.
#include "emulator/ptx/decoder.h"

enum { WORK_FOR_EACH_NODE = 64 }; // Deeper nests of loops than this only meet again later.

struct edge {
    struct edge *next;
    uint32_t node;
};

struct node {
    struct edge *out, *in, *unvisited;
    uint32_t entered, left; // Counted from 1, in the depth-first search.
    uint32_t loop;          // The last loop that was found to hold it: its head, plus 1.
};

struct flow_graph {
    struct decoder *decoder;
    struct node *nodes;
    uint32_t *list; // Room for every node.
    uint32_t count;
};

static void prepend(struct flow_graph *graph, struct edge **edges, uint32_t node) {
    struct edge *edge = make(graph->decoder, &graph->decoder->scratch, 1, sizeof *edge);
    *edge = (struct edge){*edges, node};
    *edges = edge;
}

static void connect(struct flow_graph *graph, uint32_t from, uint64_t to) {
    if (to >= graph->count) return;
    prepend(graph, &graph->nodes[from].out, (uint32_t)to);
    prepend(graph, &graph->nodes[to].in, from);
}

static void connect_instruction(struct flow_graph *graph, uint32_t index, const struct instruction *in) {
    bool branches = in->run == kjit_emu_branch, indexed = in->run == kjit_emu_branch_indexed;
    if (in->guarded || !(branches || indexed || in->run == kjit_emu_return)) connect(graph, index, index + 1);
    if (branches) connect(graph, index, in->offset);
    const target_vector *targets = in->extra;
    for (size_t i = 0; indexed && i < targets->count; i++) connect(graph, index, targets->items[i]);
}

static void search(struct flow_graph *graph) {
    struct node *nodes = graph->nodes;
    for (uint32_t i = 0; i < graph->count; i++) {
        nodes[i].unvisited = nodes[i].out;
        nodes[i].entered = nodes[i].left = 0;
    }
    uint32_t depth = 1, entered = 0, left = 0;
    graph->list[0] = 0;
    nodes[0].entered = ++entered;
    while (depth) {
        struct node *node = &nodes[graph->list[depth - 1]];
        const struct edge *edge = node->unvisited;
        if (!edge) {
            node->left = ++left;
            depth--;
            continue;
        }
        node->unvisited = edge->next;
        if (nodes[edge->node].entered) continue;
        nodes[edge->node].entered = ++entered;
        graph->list[depth++] = edge->node;
    }
}

// Lists the loop that starts at `head`: the nodes below it in the search that lead back to it.
static uint32_t find_loop(struct flow_graph *graph, uint32_t head) {
    struct node *nodes = graph->nodes;
    uint32_t count = 1;
    graph->list[0] = head;
    nodes[head].loop = head + 1;
    for (uint32_t i = 0; i < count; i++) {
        for (const struct edge *edge = nodes[graph->list[i]].in; edge; edge = edge->next) {
            struct node *from = &nodes[edge->node];
            if (from->loop == head + 1 || from->entered < nodes[head].entered ||
                from->left > nodes[head].left)
                continue;
            from->loop = head + 1;
            graph->list[count++] = edge->node;
        }
    }
    return count;
}

// What a search reaches first comes last in the order, so each loop's head gets edges to its exits.
static void put_exits_first(struct flow_graph *graph) {
    struct node *nodes = graph->nodes;
    for (uint32_t i = 0; i < graph->count; i++) nodes[i].unvisited = nodes[i].out;
    uint64_t work = 0;
    for (uint32_t head = 0; head < graph->count && work < (uint64_t)graph->count * WORK_FOR_EACH_NODE;
         head++) {
        uint32_t count = nodes[head].entered ? find_loop(graph, head) : 0;
        work += count;
        for (uint32_t i = 0; count > 1 && i < count; i++)
            for (const struct edge *edge = nodes[graph->list[i]].unvisited; edge; edge = edge->next)
                if (nodes[edge->node].loop != head + 1) prepend(graph, &nodes[head].out, edge->node);
    }
}

void kjit_emu_rank(struct decoder *decoder) {
    struct instruction *instructions = decoder->body.instructions.items;
    struct flow_graph graph = {decoder, .count = (uint32_t)decoder->body.instructions.count};
    graph.nodes = make(decoder, &decoder->scratch, graph.count, sizeof *graph.nodes);
    graph.list = make(decoder, &decoder->scratch, graph.count, sizeof *graph.list);
    for (uint32_t i = 0; i < graph.count; i++) connect_instruction(&graph, i, &instructions[i]);
    search(&graph);
    put_exits_first(&graph);
    search(&graph);
    for (uint32_t i = 0; i < graph.count; i++) instructions[i].rank = graph.count - graph.nodes[i].left;
}
