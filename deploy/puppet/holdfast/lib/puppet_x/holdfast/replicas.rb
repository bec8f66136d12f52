# frozen_string_literal: true

require 'json'
require_relative 'http'

module PuppetX
  module Holdfast
    # Asks one replica after another, starting with the last that gave a fresh answer.
    class Replicas
      Answer = Struct.new(:yaml, :source, :stale, :revision)

      # No answer and no refusal.
      class Unreachable < Puppet::Error; end

      attr_reader :settings

      def initialize(settings, purpose = :answers)
        @purpose = purpose
        @settings = settings
        @urls = settings.urls
      end

      # The first fresh answer, or else the latest stale one. A refusal is raised at once.
      def ask(report)
        stale = []
        failures = try_replicas do |url|
          answer = attempt(url, report)
          return prefer(url, answer) unless answer.stale

          stale << answer
        end
        stale.max_by(&:revision) or raise Unreachable, failures
      end

      # Hands a run's result to the first replica that takes it. A refusal is raised at once.
      def tell(result)
        failures = try_replicas do |url|
          response = post("#{url}/node/#{result.name}/runs", result.body)
          return prefer(url, accepted(response, "the result of `#{result.name}`"))
        end
        raise Unreachable, failures
      end

      private

      # Returns a message that names those which could not be reached.
      def try_replicas
        failures = @urls.each_with_object([]) do |url, causes|
          begin
            yield url
          rescue Unreachable => e
            causes << "`#{url}`: #{e.message}"
          end
        end
        "holdfast did not answer: #{failures.join('; ')}"
      end

      def prefer(url, answer)
        @urls = @urls.rotate(@urls.index(url))
        answer
      end

      def attempt(url, report)
        address = "#{url}/node/#{report.name}#{'?dry_run=true' unless report.from_node?}"
        answer(accepted(post(address, report.body), "to classify `#{report.name}`"))
      end

      def accepted(response, what)
        status = response.code.to_i
        return response if status == 200
        raise Unreachable, problem(response) if status == 429 || !status.between?(400, 499)

        raise Puppet::Error, "holdfast refused #{what}: #{problem(response)}"
      end

      def post(url, body)
        headers = { 'Content-Type' => 'application/json; charset=utf-8', 'Accept' => 'application/yaml' }
        headers['Authorization'] = "Bearer #{settings.token}" if settings.token
        Http.for(@purpose, settings.timeout).post(url, body, headers)
      rescue StandardError => e
        raise Unreachable, [e, e.cause, e.cause&.cause].compact.last.to_s
      end

      def answer(response)
        yaml = response.body.to_s.dup.force_encoding(Encoding::UTF_8)
        source = response['holdfast-source']
        raise Unreachable, 'the reply is not a classification from holdfast' if source.nil? || yaml.empty?

        Answer.new(yaml, source, response['holdfast-stale'] == 'true', response['holdfast-revision'].to_i)
      end

      def problem(response)
        fields = JSON.parse(response.body.to_s)
        raise JSON::ParserError unless fields.is_a?(Hash) && fields['title']

        [fields['detail'] || fields['title'], fields['remedy']].compact.join('; ')
      rescue JSON::ParserError
        "the reply has status #{response.code}"
      end
    end
  end
end
