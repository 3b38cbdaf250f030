import co.elastic.clients.elasticsearch.core.SearchRequest;

/** Reads a search request per line, and answers each with "ok" or with why it does not parse. */
void main() {
    for (String line = IO.readln(); line != null; line = IO.readln()) {
        try {
            new SearchRequest.Builder().withJson(new StringReader(line)).build();
            IO.println("ok");
        } catch (RuntimeException refusal) {
            IO.println(String.valueOf(refusal.getMessage()).replace('\n', ' '));
        }
    }
}
