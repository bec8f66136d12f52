# frozen_string_literal: true

require 'java'

module PuppetX
  module Holdfast
    # Java's HTTP client, with Puppet Server's certificate. Puppet Server's own closes each connection after one request.
    class JavaClient
      # Answers to the same calls as a response of Puppet's.
      Response = Struct.new(:code, :body, :headers) do
        def [](name)
          headers.first_value(name).or_else(nil)
        end
      end

      # Java 8 has none.
      def self.available?
        ENV_JAVA['java.specification.version'].to_i >= 11
      end

      def initialize(seconds)
        @http = Java::JavaNetHttp
        @milliseconds = (seconds * 1000).ceil
        builder = @http::HttpClient.new_builder.version(@http::HttpClient::Version::HTTP_1_1)
        builder.ssl_context(Puppet::Server::Config.ssl_context).proxy(@http::HttpClient::Builder::NO_PROXY)
        @client = builder.connect_timeout(java.time.Duration.of_millis(@milliseconds)).build
        @as_text = @http::HttpResponse::BodyHandlers.of_string(java.nio.charset.StandardCharsets::UTF_8)
      end

      def post(url, body, headers)
        builder = @http::HttpRequest.new_builder(java.net.URI.create(url))
        headers.each { |name, value| builder.header(name, value) }
        reply = exchange(builder.POST(@http::HttpRequest::BodyPublishers.of_byte_array(body.to_java_bytes)).build)
        Response.new(reply.status_code, reply.body, reply.headers)
      rescue java.lang.Exception => e
        raise IOError, (e.cause || e).to_string, cause: nil
      end

      private

      # The replica may close an idle connection just as it is used. holdfast takes a second copy of a request as one.
      def exchange(request, is_last_try: false)
        sending = @client.send_async(request, @as_text)
        sending.get(@milliseconds, java.util.concurrent.TimeUnit::MILLISECONDS)
      rescue java.util.concurrent.TimeoutException
        sending.cancel(true)
        raise IOError, 'the request timed out', cause: nil
      rescue java.util.concurrent.ExecutionException => e
        raise if is_last_try || e.cause.is_a?(@http::HttpTimeoutException)

        exchange(request, is_last_try: true)
      end
    end
  end
end
