#include "columns/stream.h"

/* False if the stream has failed, and then the column is empty. */
bool read_stream(Stream *stream, Column *column) {
    *column = (Column){0};
    for (Array array; stream->get_next(stream, &array) == 0; append_array(column, &array))
        if (!array.release) return true;
    free_column(column);
    return false;
}

typedef struct {
    Column column;
    const Schema *schema;
    int64_t next;
} Reader;

static int get_schema(Stream *stream, Schema *to) {
    lend_schema(((Reader *)stream->private_data)->schema, "", NULL, to);
    return 0;
}

static int get_next(Stream *stream, Array *to) {
    Reader *reader = stream->private_data;
    *to = (Array){0};
    if (reader->next == reader->column.chunks.count) return 0;
    Chunk *chunk = reader->column.chunks.items[reader->next++];
    lend_array(&chunk->array, &chunk->owner, to);
    return 0;
}

static const char *get_last_error(Stream *stream) { return (void)stream, NULL; }

static void release_stream(Stream *stream) {
    free_column(&((Reader *)stream->private_data)->column);
    free(stream->private_data);
    stream->release = NULL;
}

/* The stream takes over the column. The schema must outlive it. */
void write_stream(Column column, const Schema *schema, Stream *to) {
    Reader *reader = NEW(Reader, 1);
    *reader = (Reader){column, schema, 0};
    *to = (Stream){get_schema, get_next, get_last_error, release_stream, reader};
}

void *gu_new_stream(void) { return NEW(Stream, 1); }

void gu_move_stream(void *to, void *from) {
    *(Stream *)to = *(Stream *)from;
    ((Stream *)from)->release = NULL;
}

void gu_free_stream(void *stream) {
    if (((Stream *)stream)->release) ((Stream *)stream)->release(stream);
    free(stream);
}

/* NULL if the stream has failed */
void *gu_schema_of(void *stream) {
    Schema *schema = NEW(Schema, 1);
    if (((Stream *)stream)->get_schema(stream, schema) == 0) return schema;
    free(schema);
    return NULL;
}

void gu_free_schema(void *schema) { free_schema(schema); }
